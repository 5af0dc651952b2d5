about: The programs that read a repository's settings by routine, as git or with a git library.
exec: [git, "git-*", cargo, java, poetry, turbo, nx]
