"""All that crosses a process boundary. Each option and default is defined here, once."""
