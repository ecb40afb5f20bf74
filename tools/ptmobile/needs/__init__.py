"""What a model, a list, a trace or scanned code asks of the runtime."""
