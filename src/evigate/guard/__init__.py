"""A guarded conversation, in no framework's terms: it knows only `messages` and tool calls.

Each turn is one run, which `turns` begins. `setup` holds what the operator said of the tools, and
`calls` makes each call an attempt or an action of that run. From there it goes one of two ways:

- **Blocking.** `governor` stands between the model and the user. It is asked for each response in
  turn, and gives back only checked words, a question for a person, or the result.
- **Auditing.** The turn is over, and `playback` takes it through the same kernel with the results that
  the tools gave. `findings` reads off what would have been stopped. `observer` does that in the
  background for a live agent, and `transcripts` for a file.

A framework has its own places for a run's id and for a pause. A provider's API has none, so `exchange`
keeps the id in the ids of the calls, and puts a pause to the user as a message. `Guard` and the gateway
are both built on it.
"""
