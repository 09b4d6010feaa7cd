"""The journal's format, its writer and its reader."""
