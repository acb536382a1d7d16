"""Which earlier entities a plural stands for, as "we" does for "I" and "you"."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from heads.dialogue.decoding import Ranking


def member_pairs(candidates: Tensor, clusters: Tensor, split_antecedents: Sequence[tuple[int, int]]) -> Tensor:
    """Whether each candidate is a mention of a plural and one of a member. `clusters` holds each span's, or -1."""
    mine, theirs = clusters[candidates]
    true = torch.zeros(len(mine), dtype=torch.bool)
    for plural, member in split_antecedents:
        true |= (mine == plural) & (theirs == member)
    return true


def find_members(ranking: Ranking, clusters: Sequence[Sequence[int]], threshold: float) -> list[tuple[int, int]]:
    """(plural, member) indexes of `clusters`, for the plurals with two or more members of over this probability.

    Each mention of the plural votes with its likeliest candidate in the other cluster, which must have begun earlier.
    """
    if ranking.member_chances is None:
        return []
    cluster_of = {row: number for number, rows in enumerate(clusters) for row in rows}
    likely = ranking.member_chances > threshold / 10
    votes: dict[tuple[int, int], dict[int, float]] = defaultdict(dict)
    pairs = zip(*ranking.candidates[:, likely].tolist(), ranking.member_chances[likely].tolist(), strict=True)
    for anaphor, antecedent, chance in pairs:
        plural, member = cluster_of.get(anaphor), cluster_of.get(antecedent)
        if plural is not None and member is not None and clusters[member][0] < clusters[plural][0]:
            votes[plural, member][anaphor] = max(chance, votes[plural, member].get(anaphor, 0))
    members = defaultdict(list)
    for (plural, member), chances in sorted(votes.items()):
        if sum(chances.values()) / len(clusters[plural]) > threshold:
            members[plural].append(member)
    return [(plural, member) for plural, found in members.items() if len(found) > 1 for member in found]
