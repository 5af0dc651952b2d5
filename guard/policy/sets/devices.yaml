about: Devices and kernel files that keep nothing, or that last no longer than the process.
paths:
  - "/dev/{null,zero,full,random,urandom}"
  - "/dev/{tty,ptmx,stdin,stdout,stderr}"
  - "/dev/{pts,fd}/*"
  # Shared memory and semaphores, as multiprocessing and browsers use them.
  - "/dev/shm/{sem.*,psm_*,pym-*/**,torch_*,__KMP_*,.org.chromium.*,.com.google.Chrome.*}"
  # What a process sets for itself or for the sandbox that it starts.
  - "/proc/*/{uid_map,gid_map,setgroups,oom_score_adj,coredump_filter,comm}"
  - "/proc/*/task/*/comm"
