"""CI providers: one module each, behind the protocol in `provider`."""
