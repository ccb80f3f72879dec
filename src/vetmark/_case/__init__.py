"""Deep audits: a ledger of claims, the gates that a person passes, and an assistant that only drafts."""
