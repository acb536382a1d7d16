from pipeline.render.results.markup import latex, markdown
from pipeline.render.results.tables import ResultTable

NAME = "--x `a` <b>|[c](d)\n\\input{e} 5%"


def table():
    return ResultTable(title="t", header=["row"], lines=[[NAME]], notes=["n"], text_columns=1)


def test_a_name_stays_text_in_latex():
    assert (
        r"-{}-x \textasciigrave{}a\textasciigrave{} \ensuremath{<}b\ensuremath{>}\textbar{}{[}c{]}(d) "
        r"\textbackslash{}input\{e\} 5\% \\"
    ) in map(str.strip, latex([table()]).splitlines())


def test_a_name_stays_text_in_markdown():
    assert r"| --x \`a\` \<b\>\|\[c\](d) \\input{e} 5% |" in markdown([table()]).splitlines()
