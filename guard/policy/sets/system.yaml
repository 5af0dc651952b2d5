about: Installed programs, libraries and the machine's public settings.
read:
  - "/"
  - "/{usr,bin,sbin,lib,lib32,lib64,libx32,opt,snap,nix/store}/**"
  - "/etc/**"
  - "/sys/**"
  - "/proc"
  - "/proc/*"
  - "/proc/{sys,net,pressure}/**"
  # Not environ or mem, which hold the secrets of other processes.
  - "/proc/*/{auxv,cgroup,cmdline,comm,cpuset,exe,fd,limits,maps,mountinfo,mounts,smaps,smaps_rollup,stat,statm,status,task}"
  - "/proc/*/{attr,fdinfo,net,ns}/**"
  - "/proc/*/task/*/{children,comm,maps,stat,status}"
  - "/run/{systemd/resolve,resolvconf,NetworkManager}/*.conf"
  - "/var/cache/{fontconfig,ldconfig}/**"
  - "@devices"
exec:
  - "/{usr,bin,sbin,lib,lib32,lib64,libx32,opt,snap,nix/store}/**"
