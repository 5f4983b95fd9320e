"""The rules in plain Python, written from their description and sharing no code with the engine."""

from collections import Counter


class Oracle:
    def __init__(self, rules, deck):
        self.rules = rules
        self.pond = list(deck)
        self.hands = [Counter() for _ in range(rules.players)]
        self.owners = {}
        self.asks = 0
        for _ in range(rules.hand_size):
            for seat in range(rules.players):
                self._draw(seat)
        if rules.refill_at_once:
            for seat in range(rules.players):
                self._refill(seat)
        self._give_move(0)

    @property
    def terminated(self):
        if "first_out" in self.rules.ends and not all(self.hands):
            return True
        if "empty_pond" in self.rules.ends and not self.pond:
            return True
        if self.rules.refill == 0 and not any(self.hands):
            return True
        return len(self.owners) == self.rules.ranks

    @property
    def truncated(self):
        return not self.terminated and self.asks >= self.rules.max_asks

    @property
    def over(self):
        return self.terminated or self.truncated

    @property
    def books(self):
        return [list(self.owners.values()).count(seat) for seat in range(self.rules.players)]

    @property
    def win_shares(self):
        best = max(self.books)
        return [(books == best) / self.books.count(best) for books in self.books]

    def hand_table(self):
        return [[hand[rank] for rank in range(self.rules.ranks)] for hand in self.hands]

    def legal_actions(self):
        if self.over:
            return []
        offsets = [
            offset
            for offset in range(self.rules.players - 1)
            if self.hands[self._after(self.mover, offset + 1)]
        ]
        unfinished = set(range(self.rules.ranks)) - self.owners.keys()
        ranks = sorted(self.hands[self.mover] if self.rules.must_hold else unfinished)
        return [offset * self.rules.ranks + rank for offset in offsets or [0] for rank in ranks]

    def step(self, action):
        """Play an ask. Returns (target or None, cards passed, drew, lucky)."""
        assert action in self.legal_actions()
        offset, rank = divmod(action, self.rules.ranks)
        mover, asked = self.mover, self._after(self.mover, offset + 1)
        target = asked if self.hands[asked] else None
        self.asks += 1
        passed = self.hands[asked].pop(rank, 0)
        drawn = None
        if passed:
            self._take(mover, rank, passed)
        elif self.pond:
            drawn = self._draw(mover)
        if self.rules.refill_at_once:
            self._refill(asked)
            self._refill(mover)
        lucky = drawn == rank and self.rules.go_again == "hit_or_lucky"
        if passed and self.rules.go_again == "never":
            self._give_move(self._after(mover, 1))
        elif passed or lucky:
            self._give_move(mover)
        else:
            self._give_move(asked if self.rules.after_miss == "asked" else self._after(mover, 1))
        return target, passed, drawn is not None, lucky

    def _after(self, seat, places):
        return (seat + places) % self.rules.players

    def _take(self, seat, rank, count):
        hand = self.hands[seat]
        hand[rank] += count
        if hand[rank] == self.rules.suits:
            del hand[rank]
            self.owners[rank] = seat

    def _draw(self, seat):
        rank = self.pond.pop(0)
        self._take(seat, rank, 1)
        return rank

    def _refill(self, seat):
        if self.rules.refill == 0 or "first_out" in self.rules.ends:
            return
        while self.pond and not self.hands[seat]:
            for _ in range(min(self.rules.refill, len(self.pond))):
                self._draw(seat)

    def _give_move(self, seat):
        self._refill(seat)
        in_turn = [self._after(seat, places) for places in range(self.rules.players)]
        self.mover = next((each for each in in_turn if self.hands[each]), None)
