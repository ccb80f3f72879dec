from vetmark.model._claims import Rule

RULE = Rule(
    id="unsafe-deserialisation",
    title="An argument reaches a deserialiser that runs code",
    severity="high",
    why="pickle, full YAML and their like call whatever the data names while they load it.",
    fix="Use a format that holds only data, such as JSON or yaml.safe_load.",
    owasp=("MCP05:2025",),
    cwe=(502,),
    flagged="pickle.loads(base64.b64decode(state))",
    quiet="json.loads(base64.b64decode(state))",
)
SINKS = ("deserialise",)
