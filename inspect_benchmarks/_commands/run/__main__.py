"""What `run` starts for each worker."""

from .process import main

main()
