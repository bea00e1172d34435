"""The one check: may this text be said, given this evidence?

A guarded reply, an answer given to `check`, typed claims and a gap's resolution all go through
`examination.examine`, so a sentence fares the same whichever way it comes in.

    split ─► judge, once for the whole text ─► verify each proof ─► repair, cut or fall back

1. **Split.** `text.layout` gives the sentences, list items and table rows. A typed claim is one.
2. **Judge.** `view` lays out the conversation, each piece of admissible evidence once, the receipts,
   and the searches that brought nothing. One `grounds` query asks for a finding on each sentence.
3. **Verify.** Code cannot tell what a sentence means, and does not try. It takes the judge's word on
   meaning, and on nothing else:

   - *Supported.* Each quotation has to be in evidence that the sentence may rest on (`proofs`). Each
     id, date and figure has to be in what was quoted (`text.holdings`), or in the user's words, or
     come out of a working (`recompute`).
   - *It reports a write.* One of its proofs has to be the receipt of a write that was applied.
   - *It states nothing*, or the judge is *unsure*. Each id, date and figure still has to be somewhere
     in view, or come out of a working.
   - *Wrong*, or no finding at all. It is withheld.

   So code can fail what the judge passed, and never the reverse.
4. **Repair, cut or fall back.** That is for the caller: `answer.reply` for a guarded agent, `typed` for
   claims, and `rules.gaps` for a resolution.
"""
