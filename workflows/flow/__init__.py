"""What a document's links say: what each anaphor stands for, and where each ingredient goes."""
