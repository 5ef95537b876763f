"""The paddycount command. Modules here import their work lazily, so that --help is instant."""
