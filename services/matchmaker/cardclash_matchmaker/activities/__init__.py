"""One activity a player: from its ticket or lobby until its match is refused or ends."""
