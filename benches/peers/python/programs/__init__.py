"""A module per row, written once over `Backend`. Each has `prepare(backend, size) -> Job`."""
