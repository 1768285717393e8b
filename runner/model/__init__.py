"""The things that every stage speaks of: test ids, selectors, facts and records.

The plugin takes `ids` and `selectors` along, so those two follow its rules.
"""
