about: The programs that copy, pack or search a whole folder.
exec: [tar, bsdtar, zip, 7z, 7za, cp, rsync, grep, rg]
