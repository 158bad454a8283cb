"""The protocol of live play between gateways and match workers, with no I/O and no clock.

A gateway holds players' streams and a worker hosts their matches. Each pair has one `Link`, over a
bus that may lose, repeat, delay and reorder messages. The gateway subscribes its players to their
matches and passes on their commands. The worker sends each subscriber the whole match, then its
news, and answers the commands.

Nothing is sent twice. Messages are numbered, one that has been overtaken is dropped, and a gap
breaks the link: the worker cuts off that gateway's players, and the gateway subscribes them again
and hands back its unanswered commands. Whichever end sees the gap tells the other, a gateway with
`lost` and a worker by skipping a number of its own.

Silence is found by probes. A worker sends them and a gateway echoes them, behind all that its
players have sent, so after an echo their deadlines can be acted on. A worker breaks the link of a
gateway that does not echo. A gateway that hears no probes doubts its subscriptions, and has them
looked up. A worker also keeps asking all gateways to subscribe the players that it misses.
A gateway that is slow but not silent says that it is `behind`, in its messages and its beats.

`GatewayEnd` and `WorkerEnd` hold every transition, and a worker keeps `Subscribers` for each match.
They take messages and the time, and give messages to send. Nothing happens by itself, so each
end's docstring says what to call when.
"""
