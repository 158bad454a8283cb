PRAGMA journal_mode = WAL;

CREATE TABLE IF NOT EXISTS users (
    id TEXT PRIMARY KEY,
    subject TEXT UNIQUE, -- at the provider. A visitor has none
    name TEXT NOT NULL,
    player_id TEXT -- the game's id, once its server has told us
);

CREATE TABLE IF NOT EXISTS logins (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users,
    expires_at REAL NOT NULL
);

CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users,
    player_id TEXT NOT NULL,
    click TEXT NOT NULL, -- the page's id for one press of a button
    item TEXT NOT NULL,
    coins INTEGER NOT NULL, -- negative for coins taken out
    state TEXT NOT NULL DEFAULT 'pending', -- then 'done' or 'refused'
    refusal TEXT,
    tries INTEGER NOT NULL DEFAULT 0,
    due_at REAL NOT NULL DEFAULT 0,
    UNIQUE (user_id, click)
);
CREATE INDEX IF NOT EXISTS pending_orders ON orders (due_at) WHERE state = 'pending';

-- The rest is our copy of the game's feed. `position` is an event's index in its log.

CREATE TABLE IF NOT EXISTS entries (
    transfer_id INTEGER NOT NULL,
    account TEXT NOT NULL,
    amount INTEGER NOT NULL,
    kind TEXT NOT NULL,
    match_id TEXT,
    order_id TEXT,
    position INTEGER NOT NULL,
    PRIMARY KEY (transfer_id, account)
);
CREATE INDEX IF NOT EXISTS entries_by_account ON entries (account);

CREATE TABLE IF NOT EXISTS results (
    match_id TEXT NOT NULL,
    seat INTEGER NOT NULL,
    player_id TEXT NOT NULL, -- empty for a bot
    game TEXT NOT NULL,
    fee INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    score INTEGER,
    coins INTEGER NOT NULL,
    position INTEGER NOT NULL,
    PRIMARY KEY (match_id, seat)
);
CREATE INDEX IF NOT EXISTS results_by_player ON results (player_id, position);
