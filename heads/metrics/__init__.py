"""Link and cluster scores, from counts that are pooled over a corpus. Nothing here needs torch."""
