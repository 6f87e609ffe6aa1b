"""Hub and local sources in, checked rows out. Internal: not part of the public interface."""
