"""Credentials that can be told by their look alone. Patterns are RE2, with no capturing group."""

_BASE62 = "[A-Za-z0-9]"
_URL_SAFE = "[A-Za-z0-9_-]"
_LINE_BREAK = r"(?:\r?\n[ \t]*|(?:\\r)?\\n)"

# Where two match at one place, the earlier wins.
SHAPES = {
    "GitHub token": rf"\bgh[pour]_{_BASE62}{{36,}}|\bghs_[A-Za-z0-9._-]{{35,}}{_URL_SAFE}|\bgithub_pat_\w{{50,}}",
    "GitLab token": rf"\bgl(?:pat|dt|rt|ptt|oas)-{_URL_SAFE}{{20,}}(?:\.{_BASE62}+)*",
    "Slack token": r"\b(?:xoxe\.)?(?:xox[abceprs]|xapp)-[0-9][A-Za-z0-9-]{9,}|\bxoxd-[A-Za-z0-9%/+=_-]{20,}",
    "Slack webhook": rf"\bhooks\.slack\.com/(?:services|workflows|triggers)/[A-Z0-9/]{{16,}}/{_BASE62}{{16,}}",
    "Supabase token": rf"\bsbp_{_URL_SAFE}{{30,}}|\bsb_secret_{_URL_SAFE}{{20,}}",
    "AWS access key": r"\bA[KS]IA[A-Z0-9]{16}\b",
    "Telegram bot token": rf"[0-9]{{5,16}}:A{_URL_SAFE}{{34,}}",
    "Anthropic key": rf"\bsk-ant-{_URL_SAFE}{{24,}}",
    "OpenRouter key": rf"\bsk-or-v1-{_BASE62}{{32,}}",
    "OpenAI-style key": rf"\bsk-(?:proj|svcacct|admin)-{_URL_SAFE}{{24,}}|\bsk-{_BASE62}{{32,}}",
    "Stripe key": rf"\b[sr]k_(?:live|test)_{_BASE62}{{16,}}|\bwhsec_{_BASE62}{{24,}}",
    "Google API key": rf"\bAIza{_URL_SAFE}{{35,}}",
    "Google OAuth secret": rf"\bGOCSPX-{_URL_SAFE}{{24,}}|\bya29\.{_URL_SAFE}{{30,}}",
    "npm token": rf"\bnpm_{_BASE62}{{36,}}",
    "PyPI token": rf"\bpypi-AgE{_URL_SAFE}{{40,}}",
    "Hugging Face token": rf"\bhf_{_BASE62}{{30,}}",
    "Notion token": rf"\bntn_{_BASE62}{{36,}}|\bsecret_{_BASE62}{{43}}\b",
    "Linear key": rf"\blin_(?:api|oauth)_{_BASE62}{{32,}}",
    "Atlassian token": r"\bAT[AC]TT3[A-Za-z0-9_=-]{40,}",
    "Figma token": rf"\bfigd_{_URL_SAFE}{{32,}}",
    "Sentry token": r"\bsntry[su]_[A-Za-z0-9+/=_]{40,}",
    "SendGrid key": rf"\bSG\.{_URL_SAFE}{{20,}}\.{_URL_SAFE}{{32,}}",
    "Shopify token": r"\bshp(?:at|ca|pa|ss)_[a-fA-F0-9]{32,}",
    "DigitalOcean token": r"\bdo[opr]_v1_[a-f0-9]{60,}",
    "Docker Hub token": rf"\bdckr_[po]at_{_URL_SAFE}{{24,}}",
    "Databricks token": r"\bdapi[a-f0-9]{32,}",
    "Grafana token": r"\bgl(?:sa|c)_[A-Za-z0-9+/=_]{32,}",
    "Vault token": rf"\bhv[sb]\.{_URL_SAFE}{{24,}}",
    "Airtable token": rf"\bpat{_BASE62}{{14}}\.[a-f0-9]{{64}}",
    "Postman key": r"\bPMAK-[a-f0-9-]{50,}",
    "Groq key": rf"\bgsk_{_BASE62}{{40,}}",
    "xAI key": rf"\bxai-{_BASE62}{{40,}}",
    "Perplexity key": rf"\bpplx-{_BASE62}{{40,}}",
    "Tavily key": rf"\btvly-(?:dev-|prod-)?{_BASE62}{{24,}}",
    "Discord webhook": rf"\bdiscord(?:app)?\.com/api/webhooks/[0-9]+/{_URL_SAFE}{{40,}}",
    "JSON Web Token": rf"\beyJ{_URL_SAFE}{{10,}}\.eyJ{_URL_SAFE}{{10,}}\.{_URL_SAFE}{{10,}}",
    # Only base64 may follow the first line, or prose dressed up as a key would vanish from a report.
    "private key": (
        r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:(?:\s|\\[rn])*[A-Za-z0-9+/=]{40,})+"
        rf"(?:(?:{_LINE_BREAK}| )[A-Za-z0-9+/=]*(?:{_LINE_BREAK}| )?-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----)?"
    ),
}
