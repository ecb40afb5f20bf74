"""What PyTorch has: its operators' C++, the operator index, and the policy for this version."""
