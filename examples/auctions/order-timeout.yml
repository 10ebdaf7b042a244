# Publish {"id": "lot-7"} once, with an empty routing key, when the auction is scheduled.
# That one message opens it, follows each bid, and ends it.
rules:
  open-auction:
    table: auctions
    due: { column: opens_at }
    when: status = 'scheduled'
    set: status = 'open', ends_at = now() + quiet_period
    event: auction.opened

  end-auction:
    table: auctions
    due: { column: ends_at }
    when: status = 'open'
    set: status = 'ended'
    event: auction.ended
