"""Link and cluster scores, from counts that are pooled over a corpus. Nothing here needs torch.

`catalogue` lists the metrics, and is where a new one goes. `links` and `clusters` apply them to a corpus.
"""
