"""What a user holds, and its exports."""
