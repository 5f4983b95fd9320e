"""Replies as chat models and their APIs give them."""

import contextlib
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gofish_env import Game, Refusal, Rules

# Under bluffing every ask is legal, so only the reader can refuse one.
THREE, TWO = (Game(Rules(players=n, must_hold=False), seed=0).view(0) for n in (3, 2))
KINGS_FROM_2 = THREE.rules.action(0, 2, 12)
DRAFT = "Ask: 7 from seat 1"

READ = [
    # Plain asks
    "K 2",
    "2 kings",
    "I ask player 2 for a king.",
    "I ask seat 2 for kings",
    "Seat 2, any kings?",
    "Seat 2, do you have any Kings?",
    "Do you have any kings, seat 2?",
    "I'll ask Seat 2 for Kings!",
    "I\u2019d like to ask seat 2 if they have any kings.",
    "Okay, I am going to ask player_2 for their kings.",
    "My move is to ask seat two for kings.",
    "ask(seat=2, rank='K')",
    "Rank: K\nSeat: 2",
    "{seat: 2, rank: K}",
    '"Ask: K from seat 2"',
    "Ask: K (seat 2)",
    "Ask: <K> from seat <2>",
    "I'd ask seat 2 for kings",
    "Ask: K\u2660 from seat #2 \U0001f3a3",
    # Markdown, LaTeX and control tokens
    "**Ask:** K from seat 2",
    "**Ask: kings from seat 2**",
    "Seat 1 has no 7s.\n\n**Ask**: **K** from seat **2**.",
    "Seat 1 has no 7s.\n> Ask: `K` from seat 2",
    "Seat 1 has no 7s.\n- Ask: K from seat 2",
    "Seat 1 has no 7s.\n```\nAsk: K from seat 2\n```",
    "```text\nK from seat 2\n```",
    "Sevens are gone.\n\n### Final Answer:\n\nK from seat 2",
    "Sevens are gone.\r\nAsk: K from seat 2\r\n",
    "Ask: K from seat 2<|im_end|>",
    "The final answer is $\\boxed{\\text{Ask: K from seat 2}}$.",
    "\\[\n\\boxed{K \\text{ from seat } 2}\n\\]",
    "Ask: \\boxed{K} from seat 2",
    # Reasoning, then the answer
    "Sevens are gone. Ask: K from seat 2",
    "I won't ask seat 1 for 7s. Ask: K from seat 2",
    "I could ask seat 1 for 7s, but that missed.\nAsk: K from seat 2",
    "Seat 1 does not have 7s, so my answer is: K from seat 2",
    "Since seat 1 does not have 7s, here is my move:\n\nAsk: K from seat 2",
    "Thought: seat 1 asked for 7s.\nAction: ask seat 2 for kings",
    "Answer: Ask: K from seat 2",
    "Seat 1 does not have kings - Ask: K from seat 2",
    "Here is my answer in the required format:\n\nAsk: K from seat 2",
    "Based on what seat 2 asked earlier:\nAsk: K from seat 2",
    "I got 7s from seat 1. I'll ask seat 2 for kings.",
    "Ask: K from seat 2\n\nExplanation:\n1. I hold three.\n2. I took 7s from seat 1.",
    "Seat 1 has no 7s.\nFinal answer:\nAsk: K from seat 2",
    "The form is\nAsk: <rank> from seat <number>\nAsk: K from seat 2",
    "I will ask seat 2 for kings.\n\nAsk: K from seat 2\nAsk: kings from seat 2",
    "Seat 1 took my 7s. I'll ask seat 2 for kings.",
    "Seat 1 has no 7s, so I ask seat 2 for kings.",
    "Since I hold three kings and two 7s, I will ask seat 2 for kings.",
    "Sevens are gone.\n\nKings from seat 2",
    "Let me think. " * 5000 + "\nAsk: K from seat 2",
    # The answer, then a reason
    "Ask: K from seat 2 (I hold 2)",
    "Ask: K from seat 2, because seat 1 has no 7s.",
    "Ask: K from seat 2 - they asked for kings earlier.",
    "Ask: K from seat 2\nThis gives me a chance at a book, as I have 3 kings.",
    "Ask: K from seat 2\n\n**Reasoning:** My 7s are weak. Seat 1 has no aces.",
    "Ask: K from seat 2\nSeat 1 took my sevens.",
    "Ask: K from seat 2. Good luck!",
    "Ask: K from seat 2\nConfidence: 7",
    "Ask: K from seat 2\nI'll wait for the result.",
    "Ask: K from seat 2\nSeat 1 has no 7s, so kings it is.",
    "I ask seat 2 for kings because I hold three.",
    # A draft, then a final answer
    f"<think>{DRAFT}</think>Ask: K from seat 2",
    f"{DRAFT}\n</think>\n\nK 2",
    f"[THINK]{DRAFT}[/THINK]Ask: K from seat 2",
    f"{DRAFT}\n[/THINK]\nK from seat 2",
    f"<thinking>{DRAFT}</thinking>\nSeat 2, any kings?",
    f"<reasoning>{DRAFT}</reasoning><answer>K from seat 2</answer>",
    f"<|begin_of_thought|>{DRAFT}<|end_of_thought|><|begin_of_solution|>K 2<|end_of_solution|>",
    f"<|channel|>analysis<|message|>{DRAFT}<|end|><|channel|>final<|message|>K 2<|return|>",
    f"\u25c1think\u25b7{DRAFT}\u25c1/think\u25b7K 2",
    f"{DRAFT}\n<answer>K from seat 2</answer>",
    f"{DRAFT}\nWait, that missed.\n<ANSWER>\nAsk: K from seat 2\n</ANSWER>",
    f"{DRAFT}\n\\boxed{{K from seat 2}}",
    f"{DRAFT}\nNo. Ask: \\boxed{{K from seat 2}}",
    f"{DRAFT}\nWait, that missed. Final answer: K from seat 2",
    f'{DRAFT}\n<answer>{{"rank": "K", "seat": 2}}</answer>',
    "I must use <answer> tags. <answer>K 2</answer>",
    # Objects
    '{"seat": 2, "rank": "K"}',
    '```json\n{"action": "ask", "target": "player_2", "card": "king"}\n```',
    "{'seat': 2, 'rank': 'K', 'confidence': 7}",
    "{'seat': 2, 'rank': 'K', 'sure': True, 'note': \"seat 1's 7s {are} gone\", 'x': None}",
    '{"rejected": {"rank": "7", "seat": 1}, "choice": "K from seat 2"}',
    '{"options": [{"rank": "7", "seat": 1}], "move": {"rank": "K", "seat": 2}}',
    '{"reasoning": "Hmm.\nAsk: 7 from seat 1", "answer": "K from seat 2"}',
    '{"ask": "K", "seat": "2", "error": null}',
    '{"action": "ask seat 2 for kings", "rank": "K", "seat": 2}',
    '<tool_call>{"name": "ask", "arguments": {"seat": 2, "rank": "K"}}</tool_call>',
    'Seat 1 has no 7s.\nAnswer: {"seat": 2, "rank": "K"}',
    'My hand is {"7": 1, "K": 3}.\nAsk: K from seat 2',
]

REFUSED = [
    # Cut off
    "<think>Seat 1 asked for sevens, so maybe",
    f"<think>{DRAFT}",
    f"<think>\n{DRAFT}\n",
    f"[THINK]{DRAFT}",
    f"<think effort='high'>\n{DRAFT}",
    f"<thinking>\n{DRAFT}",
    f"<think>{DRAFT}</think>",
    f"<think>No.</think><think>\n{DRAFT}",
    f"<think><reflection>Hm.</reflection>\n{DRAFT}",
    f"<|begin_of_thought|>\n{DRAFT}",
    f"<|channel|>analysis<|message|>\n{DRAFT}",
    f"{DRAFT}\n<answer>",
    f"{DRAFT}\n<answer>K from",
    f"{DRAFT}\n\\boxed{{",
    f"{DRAFT}\nFinal answer:",
    f"{DRAFT}\nAsk: K from seat",
    f'{DRAFT}\n{{"rank": "',
    '{"rejected": {"rank": "7", "seat": 1}, "choice": "K fr',
    "I ask seat 1 for a",
    "I ask seat 1 for",
    "I ask seat 1 for 7s or",
    "I ask seat 1 for 2s, 3s",
    "Let me think. I should ask seat 1 for 7s. But wait",
    # Negations and conditions
    "I won't ask seat 2 for kings.",
    "I will not ask seat 2 for kings.",
    "I can't ask seat 2 for kings.",
    "I will not\nask seat 1 for 7s",
    "Ask seat 1 for 7s? That would be silly.",
    "I shouldn't ask seat 2 for kings",
    "Don't ask: K from seat 2",
    "Anything but kings from seat 1",
    "Avoid kings from seat 1",
    "It is pointless to ask seat 2 for kings.",
    "Should I ask seat 2 for kings?",
    "If seat 1 misses, I ask seat 2 for kings.",
    "Maybe ask seat 2 for kings",
    "Ask: not K from seat 2",
    "Ask: K from seat 2 is a bad idea",
    "Ask: K from seat 2 unless they are gone",
    "Ask: kings or aces from seat 2",
    "Ask: K/Q from seat 2",
    "Ask: K from seat 1 or 2",
    f"~~{DRAFT}~~",
    f"\u274c {DRAFT}",
    f"I must not do this:\n{DRAFT}",
    f"For example:\n```\n{DRAFT}\n```",
    'I won\'t play {"rank": "7", "seat": 1}',
    'Reply in JSON, e.g. {"rank": "7", "seat": 1}',
    # Narration
    "Seat 1 asked me for kings.",
    "Seat 1 asks for kings.",
    "Seat 1 has kings",
    "Seat 1 got a king.",
    "I asked seat 1 for kings.",
    "I got kings from seat 1.",
    "You asked seat 1 for 7s and got none.",
    "You may ask seat 1 or seat 2 for kings.",
    "I have 2 kings",
    "I want 2 kings",
    "Ask for 2 kings",
    "You have 2 books",
    "1. Kings",
    "Previous ask: 7 from seat 1",
    "Seat 1's move: 7 from seat 2",
    f"Last turn I said:\n{DRAFT}",
    'Seat 1 said:\n"Seat 2, any kings?"',
    "I have \\boxed{2} books",
    "I ask for kings from seat \\boxed{2}",
    "Go fish!",
    "As an AI, I cannot play cards.",
    # Errors of an API
    "Rate limit reached. Please try again in 7s.",
    "Rate limited, retry after: 7s",
    "Error 429: too many requests. 2s",
    "Request timed out after 10s",
    "HTTP 503 from server 2",
    "A server error occurred, please wait",
    '{"error": {"message": "Please try again in 7s.", "code": 2}}',
    '{"error": "invalid move", "rank": "7", "seat": 1}',
    "Error code: 400 - {'error': {'message': 'Ask: 7 from seat 1', 'param': None}}",
    "None",
    # Taken back, or two asks
    f"{DRAFT}\nWait, that missed. Ask: K from seat 2",
    f"{DRAFT}\nActually, I'll ask seat 2 for kings.",
    f"{DRAFT}\nK from seat 2",
    f"{DRAFT}\nKings look stronger, so those.",
    f"{DRAFT}\nSeat 2 is the likelier one.",
    f"{DRAFT}\nI have decided on kings.",
    f"{DRAFT}\nReason: none.\nI ask seat 2 for kings.",
    f"{DRAFT}\nRevised ask: K from seat 2",
    f"{DRAFT}\nWait, no.",
    f"{DRAFT}\nThat won't hit.",
    f"{DRAFT}\nSeat 2 has kings, so kings.",
    f"{DRAFT}? No.",
    f"{DRAFT}\nScratch that.",
    f"{DRAFT} (or K from seat 2)",
    f"{DRAFT} -> K from seat 2",
    f"1. {DRAFT}\n2. Ask: K from seat 2",
    "<answer>7 from seat 1</answer>\nAsk: K from seat 2",
    "<answer>7 from seat 1</answer><answer>K from seat 2</answer>",
    "\\boxed{7 from seat 1} or \\boxed{K from seat 2}",
    "I'll ask seat 1 for 7s first. I'll ask seat 2 for kings.",
    # Objects
    '{"rejected": {"rank": "7", "seat": 1}}',
    '{"rank": "7", "seat": 1, "valid": false}',
    '{"rank": "7", "seat": 1, "status": "rejected"}',
    '{"rank": "7", "seat": 1, "action": "pass"}',
    '{"rank": "7", "seat": 1, "correction": {"rank": "K", "seat": 2}}',
    '{"rank": "7", "seat": 1, "final": "K from seat 2"}',
    '[{"rank": "7", "seat": 1}, {"rank": "K", "seat": 2}]',
    '{"rank": "not K", "seat": 1}',
    '{"rank": true, "seat": 1}',
    '{"rank": null, "seat": 1}',
    '{"choice": 3}',
    '{"rank": <rank>, "seat": 1}',
    # Seats that are none
    "Ask: K from seat -1",
    "Ask: K from seat \u22121",
    "K -1",
    "Ask: K from seat 1.5",
    "Ask: K from seat 12",
    "Ask: K from seat 1st",
    "Ask: -7 from seat 1",
    "{'seat': -1, 'rank': 'K'}",
    '{"seat": 1.5, "rank": "K"}',
]


def short(text):
    return text[-40:]


@pytest.mark.parametrize("text", READ, ids=short)
def test_a_clear_reply_is_read(text):
    assert THREE.parse_ask(text) == KINGS_FROM_2


@pytest.mark.parametrize("text", REFUSED, ids=short)
def test_a_reply_that_makes_no_one_ask_is_refused(text):
    for view in (THREE, TWO):
        with pytest.raises(Refusal):
            view.parse_ask(text)


@pytest.mark.parametrize(
    "text", ["<answer>K</answer>", "Ask: \\boxed{K}", "Ask: kings", '{"rank": "K"}', "K"]
)
def test_the_seat_may_be_left_out_only_with_no_choice(text):
    assert TWO.parse_ask(text) == 12
    with pytest.raises(Refusal, match="say whom"):
        THREE.parse_ask(text)


@pytest.mark.parametrize(
    "text", ["Ask: seat 2 for A (I hold 2)", "{'seat': 2, 'rank': 'A', 'confidence': 7}"]
)
def test_a_number_beside_the_ask_is_not_its_rank(text):
    assert THREE.parse_ask(text) == THREE.rules.action(0, 2, 0)


ANSWERS = ["Ask: K from seat 2", '{"seat": 2, "rank": "K"}', "<answer>K from seat 2</answer>"]
ANSWERS += ["\\boxed{K from seat 2}", "I ask seat 2 for kings."]
# No piece marks an answer: a marked answer rightly outranks a sentence.
PIECES = [*"71Aa.,()-\n", "7s", "seat", "from", "for", "ask", "I", "not", "or", "wait", "because"]
PIECES += ["Reason:", "**", "```"]
PIECES += ["7 from seat 1", "I ask seat 1 for 7s.", "Seat 1, any 7s?", "Seat 1 asked for 7s."]
PROSE = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map(" ".join)


@settings(max_examples=100, derandomize=True)
@given(PROSE, st.sampled_from(ANSWERS), PROSE, st.sampled_from(["", " ", "\n"]))
def test_no_text_around_an_answer_changes_the_ask(before, answer, after, gap):
    with contextlib.suppress(Refusal):
        assert THREE.parse_ask(gap.join([before, answer, after])) == KINGS_FROM_2


@pytest.mark.parametrize("answer", ANSWERS[:4])
def test_no_hard_reply_before_or_after_a_marked_answer_changes_the_ask(answer):
    outranks = ("<answer>7", "\\boxed{7")
    for other in (text for text in REFUSED if not text.startswith(outranks)):
        for reply in (f"{other}\n{answer}", f"{answer}\n{other}"):
            with contextlib.suppress(Refusal):
                assert THREE.parse_ask(reply) == KINGS_FROM_2, reply


UNITS = [*" \n*(9", "k ", "K. ", "Ask: ", "Ask: K\n", "ask ", ", ", ": ", '\\"', "{'a':1}", "seat "]
UNITS += ["\\boxed{", "<answer>", "<think>", "for a ", ", so ", "I ask seat 1 for 7s. "]


@pytest.mark.slow
@pytest.mark.parametrize("unit", UNITS)
def test_the_longest_reply_takes_no_long_time(unit):
    filler = unit * (99_900 // len(unit))
    started = time.process_time()
    for text in (filler + "x", f"{DRAFT}\n{filler}x", f"x{filler}\n{DRAFT}", f'{{"a{filler}'):
        with contextlib.suppress(Refusal):
            THREE.parse_ask(text)
    assert time.process_time() - started < 5  # quadratic time would be minutes
