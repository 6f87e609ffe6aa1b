# The sandbox for HLE's python tool where bubblewrap is not available.
services:
  default:
    build: .
    command: tail -f /dev/null
    init: true
    network_mode: none
    mem_limit: 2gb
    pids_limit: 64
    cpus: 1.0
    read_only: true
    tmpfs:
      - /work:size=256m,mode=1777
      - /tmp:size=256m,mode=1777
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
