"""The things that every stage speaks of: test ids, selectors, facts and records.

The plugin takes `ids`, `secrets` and `selectors` along, so those follow its rules.
"""
