from vetmark._rules.text import hidden_text

HIDDEN_TEXT = hidden_text.RULE
