import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.corpus.markup import visible_text
from evenhand.corpus.quotations import altered, sentences_with_whole_quotations
from evenhand.corpus.sentences import document_sentences

SEEN = {
    "<p>One.</p> <p>Two</p>": "One.\n\nTwo",
    "An un<b>fair</b>, <a href='x?a>b'>odd</a> plan.": "An unfair, odd plan.",
    "One<br>two<BR />three": "One\n\ntwo\n\nthree",
    "<P>One<P>Two": "One\n\nTwo",
    "<div>A\n   wrapped&nbsp;line </div>": "A wrapped line",
    "Tom &amp; Jerry&#8217;s &#x201C;R&D&rdquo;": "Tom & Jerry\u2019s \u201cR&D\u201d",
    "<p>Write &lt;b&gt;.</p>": "Write <b>.",
    "<p>A<script>if (a < b) x = '<p>no</p>'</script><style>p {}</style><!-- <p>no</p> -->b</p>": "Ab",
    "<!DOCTYPE html><html><head><title>Tab</title></head><nav><li>Home</li></nav>Body": "Body",
    '<p hidden>No<p>Yes<span style="display: none">no</span></p>': "Yes",
    "<p>If x<y, a < b, I <3 <name> <a@b.org></p>": "If x<y, a < b, I <3 <name> <a@b.org>",
    "<p>Word's<o:p></o:p> <my-tag>own</my-tag></p>": "Word's own",
    "<table><tr><td>A<td>B</table><ul><li>C<li>D</ul>": "A\n\nB\n\nC\n\nD",
    "A <em>blog</em>\n\nIts next paragraph": "A blog\n\nIts next paragraph",
    '<p>Cut short <a href="https://exam': "Cut short",
    '<p><img src="a.png"></p>': "",
    "<p><![if !supportLists]>1.<![endif]> One <![ two</p>": "1. One <![ two",
}
PLAIN = [
    "a < b and c > d",
    "x<a and b>c",
    "I <3 you </3",
    "Dear <name>, at <time> see <a> or <URL>.",
    "Write to <sam@example.org> or <https://example.org/?a=b>",
    "AT&T; R&D; &copycat; example.org/?a=1&copy=2",
    "  spaces  and\r\nbreaks ",
    "<!-- an arrow",
    "<sarcasm>Great.</sarcasm>",
]


@pytest.mark.parametrize("source", SEEN)
def test_html_is_read_as_a_reader_sees_it(source):
    assert visible_text(source) == SEEN[source]


@pytest.mark.parametrize("text", PLAIN)
def test_ordinary_text_stays_exactly_as_it_is(text):
    assert visible_text(text) == text


def test_blocks_end_sentences_and_offsets_point_into_the_source():
    source = "<h1>Fares rise</h1>\r\n<p>&ldquo;A <b>vile</b>\r\n  plan.&rdquo;</p>"
    source += "<p>It passed. Tom &amp; I won</p>"
    assert [(sentence, source[start:end]) for sentence, (start, end) in document_sentences(source)] == [
        ("Fares rise", "Fares rise"),
        ("\u201cA vile plan.\u201d", "&ldquo;A <b>vile</b>\r\n  plan.&rdquo;"),
        ("It passed.", "It passed."),
        ("Tom & I won", "Tom &amp; I won"),
    ]


PIECES = [
    "<p>",
    "</p>",
    "<b>",
    "</b>",
    "<br>",
    "<!--",
    "-->",
    "<script>",
    "</script>",
    "<",
    ">",
    "&",
    "&amp;",
]
PIECES += ["&#0;", "&#1;", "<![", "<a href=", '"', "\n", "\r\n", " ", "It is. ", "word", "\U0001f600", "- "]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_markup_gives_spans_in_order_within_the_source(source):
    edges = [0, *(edge for _, span in document_sentences(source) for edge in span), len(source)]
    assert edges == sorted(edges)


def test_a_rewrite_is_never_given_a_script_or_a_blocks_tags():
    source = '<script>say("Hi. There</script><p>A <b>vile</b> plan</p><p>It passed.</p>'
    sentences = [source[start:end] for start, end in sentences_with_whole_quotations(source)]
    assert sentences == ["A <b>vile</b> plan", "It passed."]


@pytest.mark.parametrize(
    ("text", "draft"),
    [
        ("A vile <!-- check --> plan.", "A plan."),
        ("A vile <img\nsrc=a.png> plan.", "A <img\nsrc=b.png> plan."),
        ("A <b>vile</b> plan.", "A </b>new<b> plan."),
        ("<script>vile()</script> A plan.", "<script>new()</script> A plan."),
    ],
)
def test_any_change_to_markup_is_an_alteration(text, draft):
    assert altered(text, draft)


@pytest.mark.parametrize("draft", ["A <b>new</b> <i>plan</i>.", "A <b></b><i>plan</i>."])
def test_a_change_of_words_between_tags_is_no_alteration(draft):
    assert not altered("A <b>vile</b> <i>plan</i>.", draft)
