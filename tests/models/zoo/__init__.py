"""Small seeded models for tests, each with calls whose results come from eager PyTorch."""
