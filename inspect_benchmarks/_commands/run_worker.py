"""What `run` starts for each worker. It is outside that folder, so that it tunes the collector before the imports."""

from .._collector import collect_rarely, kept_until_exit

if __name__ == "__main__":
    collect_rarely()
    with kept_until_exit():
        from .run.process import main
    main()
