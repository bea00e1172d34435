"""Findings on a text, for every judge that is no language model and rules on one sentence at a time.

Nothing here needs a model. `reader` asks the judge what a sentence means and whether its closest
evidence supports it. The other modules find where its values come from, and can only object.
"""
