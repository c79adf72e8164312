"""What a budget or a margin will buy, in words, before any vote."""

from crowdwise.core.wording import counted
from crowdwise.rules.costs import USUAL, Costing
from crowdwise.rules.expected import assumed_votes_an_item
from crowdwise.rules.goals import widest_margin
from crowdwise.rules.policies import policy_of


def points(margin: float) -> str:
    return f"±{100 * margin:.1f} points".replace(".0 ", " ")


def what_it_buys(costs: Costing, machine: bool) -> list[str]:
    """Sentences on the goal, or nothing where neither a budget nor a margin limits the campaign."""
    settings, n_items, votes = costs.settings, costs.items, costs.bill().votes
    voting, policy, short = settings.voting, policy_of(settings), costs.bill().votes < costs.votes(USUAL)
    if not (short or voting.goal):
        return []
    sample = min(policy.sample_size(n_items, machine), votes // voting.votes)
    spare = votes - sample * voting.votes
    if voting.goal == "shares" or not policy.stops_early:
        sample = min(sample + round(spare / assumed_votes_an_item(settings)), n_items)
    sure = f"each label's share to {points(widest_margin(sample, n_items))} at worst"
    if voting.goal == "labels":
        return [
            f"The best labels: about {counted(spare, 'item')} that teach a classifier most get a vote each.",
            f"It labels the other {max(n_items - spare - sample, 0):,} in the export.",
            f"A random {sample:,} get all their votes, which gives {sure}.",
        ]
    if voting.goal is None:
        how = 'For tighter shares, set goal = "shares" under [voting].' * policy.stops_early
        lack = "No random sample gets its votes, so shares cannot be estimated."
        return [
            *["People vote first where the machine is least sure."] * (machine and policy.stops_early),
            f"A random {counted(sample, 'item')} get all their votes, for {sure}." if sample else lack,
            how,
        ]
    if voting.margin is None or short:
        lines = [f"The tightest shares: about {counted(sample, 'random item')} get their votes, for {sure}."]
        lines += (
            [f"So the budget may end before the margin of {points(voting.margin)}."] if voting.margin else []
        )
        lines += ["Good machine votes, or a good classifier, narrow that."]
    else:
        lines = [
            f"Shares to {points(voting.margin)}: at most about {counted(sample, 'random item')} get votes.",
            "It stops sooner where no share is near a half, or with good machine votes or a good classifier.",
        ]
    lines += [f"The classifier labels the other {n_items - sample:,} in the export."] * (sample < n_items)
    return lines + ['For the best labels instead, set goal = "labels" under [voting].'] * (not voting.margin)
