"""A workflow: fine-tuning and extraction, followed by a grid."""
