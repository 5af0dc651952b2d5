about: Devices and kernel files that keep nothing, or that last no longer than the process.
paths:
  - "/dev/{null,zero,full,random,urandom}"
  - "/dev/{tty,ptmx,stdin,stdout,stderr}"
  - "/dev/{pts,fd}/*"
  # Shared memory and semaphores, as multiprocessing and browsers use them.
  - "/dev/shm/{sem.*,psm_*,pym-*/**,torch_*,__KMP_*,.org.chromium.*,.com.google.Chrome.*}"
  # Temporary files that do not heed $TMPDIR, and have no name: the kernel calls an
  # O_TMPFILE by its inode, and SQLite unlinks its own at once.
  - "{/tmp,/var/tmp}/{#[0-9]*,etilqs_*}"
  # What a process sets for itself or for the sandbox that it starts.
  - "/proc/*/{uid_map,gid_map,setgroups,oom_score_adj,coredump_filter,comm}"
  - "/proc/*/task/*/comm"
