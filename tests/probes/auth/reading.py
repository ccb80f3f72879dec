from vetmark._rules.auth import RULES

_IDS = {rule.id for rule in RULES}


def severities(statements):
    """The authorization rules among findings or leads."""
    return {each.rule: each.severity for each in statements if each.rule in _IDS}


def coverage(server, check):
    return next((each.status, each.reason) for each in server.coverage if each.check == check)
