from vetmark._rules.registry import rules_of

_IDS = {rule.id for rule in rules_of("auth")}


def severities(statements):
    """The authorization rules among findings or leads."""
    return {each.rule: each.severity for each in statements if each.rule in _IDS}


def coverage(server, check):
    return next((each.status, each.reason) for each in server.coverage if each.check == check)
