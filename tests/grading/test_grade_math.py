"""Each row is a target, answers that equal it, and answers that do not."""

import pytest

from inspect_benchmarks.grading import grade_math

TABLE = [
    ("6", ["2(3)", "(2)(3)", r"2\times3", "3!", "+6", "6.", r"\frac{12}2", "2*3"], ["5(1)", "2 3", "6!", "-6", "6i"]),
    ("5", [r"\sqrt{25}", r"\lvert -5\rvert", r"\gcd(10,15)", r"17 \bmod 12"], ["2(3)", r"5\text{ million}", r"\pm5"]),
    ("5", [r"5\text{ when }n=3", r"\text{Answer: }5", r"\min f = 5", r"\{5\}"], [r"3\text{ when }n=5", r"\ge 5"]),
    ("5", [r"\color{red}{5}", r"\textbf{5}", r"x=\boxed{5}", "5 = x"], [r"\text{at least }5", r"5\text{ or more}"]),
    ("5", [r"5\text{ (five)}", r"5\ \mathrm{m/s}"], [r"x \approx 5", r"\sim 5", r"x \not= 5", "x != 5", "5?", "5+"]),
    (
        "5",
        [r"\text{5}", "5 apples"],
        [r"x \equiv 5 \pmod 7", r"5\text{ (probably)}", r"\text{twice }5", r"5 \text{ if } n>2"],
    ),
    ("12", [r"\operatorname{lcm}(4,6)", r"\sum_{k=1}^{3} 2k", r"\frac{4!}{2}"], [r"\frac12", "1,2", r"1\cdot2"]),
    (
        "10",
        [r"{5 \choose 2}", "C(5,2)", "C_5^2", r"{}^5C_2", r"\dbinom52"],
        [r"\binom{5}{1}", "10_2", r"1\overline{0}"],
    ),
    ("1" + "0" * 5000, ["10^{5000}", "0" + "1" + "0" * 5000], ["10^{5000}+1", "1" + "0" * 4999 + "1"]),
    ("1234567", [r"1\,234\,567", "1,234,567", "1\u202f234\u202f567", "1.234567e6"], ["1, 234, 567", "1234,567,0"]),
    (
        r"\frac{1}{3}",
        [r"0.\overline{3}", r"0.\dot{3}", "3^{-1}", r"{1\over3}", "⅓"],
        ["0.333", "0.33333333333333333333"],
    ),
    (
        r"-\frac{7}{2}",
        [r"-3\frac12", r"\frac{-7}{2}", "7/-2", "−3½", r"-3\,\tfrac{1}{2}"],
        [r"-3+\frac12", r"3\frac12"],
    ),
    (r"\frac{1}{2}", [r"50\%", r"\sin 30^\circ", r"\cos(\pi/3)", r"\frac12 \text{ or } 0.5"], [r"\frac12\%", "1/0"]),
    (r"25\%", ["25 %", "0.25", r"25\text{ percent}"], ["25", r"2.5\%"]),
    ("0", ["-0", r"\ln 1", r"\sin\pi", r"\sqrt2\sqrt3-\sqrt6"], ["10^{-400}", "e^{-10^6}", "0/0", r"\emptyset"]),
    ("1", [r"\sin^2 1+\cos^2 1", "0!", r"0.\overline9", "-i^2"], [r"\cos(10^{-100})", r"\gcd(a,b)", r"\tanh 1000"]),
    ("-2", [r"\sqrt[3]{-8}", r"\log_{1/2} 4", r"\lfloor -1.5\rfloor"], [r"\sqrt{-4}", "(-2)^2"]),
    (r"3\ln 2", [r"\ln 8", r"\ln 2\cdot 3", r"\log 8", "ln(8)"], [r"\ln 6", r"\log_{10} 8", "2.0794415416798357"]),
    (r"\frac{\ln 3}{\ln 2}", [r"\log_2 3", r"\ln 3/\ln 2", r"\log_{4}{9}"], [r"\ln\frac32", r"\log_3 2"]),
    (r"2\sqrt{3}", ["√12", "sqrt(12)", r"12^{1/2}", "2√(3)", r"\sqrt{12}\,(\approx 3.46)"], ["3.4641016151377544"]),
    (r"\frac{1}{2}", [r"\cos\frac{\pi}{7}-\cos\frac{2\pi}{7}+\cos\frac{3\pi}{7}"], [r"\cos\frac{\pi}{7}"]),
    ("2^{2^{64}}", [r"2\cdot2^{2^{64}-1}", "16^{2^{62}}", r"\left(2^{2^{63}}\right)^2"], ["2^{2^{64}}+1", "2^{128}"]),
    ("3^{3^{3^3}}", ["3^{3^{27}}", "3^{7625597484987}", "27^{3^{26}}"], ["3^{3^{9}}", "((3^3)^3)^3"]),
    ("2026!", [r"2026\cdot 2025!", r"\Gamma(2027)"], ["2025!", "2026!!", "2026!+1"]),
    ("(10^6)!", [r"10^6\cdot(10^6-1)!", "1000000!"], ["(10^6+1)!"]),
    ("2N+1", ["1+2N", "N+(N+1)"], ["2n+1", "2N"]),
    ("dn+e", ["e+nd"], ["n+e"]),
    ("2", [r"2\text{ m}"], [r"2\mathrm{n}", r"2\text{ i}", r"2\text{k}"]),
    ("|x|", [r"\sqrt{x^2}"], ["x", "-x"]),
    (r"\frac{x^2-1}{x-1}", ["x+1"], ["x-1"]),
    (
        r"\lfloor n/2\rfloor",
        [r"\lceil (n-1)/2\rceil", r"\frac{2n-1+(-1)^n}{4}", "floor(n/2)"],
        [r"\lfloor n/2\rfloor+\lfloor n/2027\rfloor"],
    ),
    (r"\lfloor x\rfloor", [r"-\lceil -x\rceil"], ["x", r"\lceil x\rceil"]),
    (r"\min(m,n)", [r"\min\{n,m\}", r"\frac{m+n-|m-n|}{2}"], ["m", "n", r"\max(m,n)"]),
    (r"mn-\gcd(m,n)", [r"nm-\gcd(n,m)"], ["mn-1"]),
    ("(-1)^n", [r"\cos(\pi n)", "(-1)^{n+2}"], ["1", "-1", "-1^n"]),
    (
        "(3,5)",
        ["x=3,y=5", "y=5,x=3", r"\begin{pmatrix}3\\5\end{pmatrix}", "3<x<5", "3,5"],
        ["(5,3)", "5,3", r"\{3,5\}", "[3,5]"],
    ),
    ("(n,k)=(3,5)", ["(k,n)=(5,3)", "(3,5)", "k=5, n=3"], ["(k,n)=(3,5)"]),
    ("(1,200)", ["(1, 200)"], ["1200"]),
    ("100, 200", ["200,100", r"x=100\text{ or }x=200", r"x\in\{200,100\}"], ["100200", "100,200,300", "(200,100)"]),
    ("2,2,7", ["7,2,2"], ["2,7", "2,7,7"]),
    (r"1\pm\sqrt2", [r"1-\sqrt2,\ 1+\sqrt2", r"\frac{2\pm\sqrt8}{2}"], [r"1+\sqrt2", r"-1\pm\sqrt2"]),
    (r"\emptyset", [r"\{\}", r"\varnothing", r"\text{no solution}"], ["0", r"\{\emptyset\}"]),
    (
        "(1,4]",
        [r"x>1\text{ and }x\le4", r"4\ge x>1", r"\{x\in\mathbb{R}\mid 1<x\le4\}", r"x\in(1,4]"],
        [r"x>1\text{ or }x\le4"],
    ),
    (
        r"(-\infty,2)\cup(2,\infty)",
        [r"x\ne2", r"\mathbb{R}\setminus\{2\}", r"(2,+\infty)\cup(-\infty,2)"],
        ["2", r"\mathbb{R}"],
    ),
    (r"k \ge 7", [r"7\le k", r"[7,\infty)", "k≥7"], ["7", r"k\le7", "k=7"]),
    (r"a+b\le2c", [r"4c\ge2a+2b"], [r"a+b<2c", r"a+b\ge2c"]),
    ("y=2x+1", ["2x-y+1=0", "1+2x", "f(x)=2x+1"], ["x=2y+1", "y=2x"]),
    ("x^2+y^2=4", ["y^2+x^2-4=0"], ["4", "x^2-y^2=4"]),
    ("x=2", ["2", "2x=4"], ["2x=2", "y=2"]),
    (r"5\text{ cm}^2", ["5", r"5\text{ square centimetres}", r"5\,\mathrm{cm^2}"], [r"5\text{ m}^2", r"5\text{ cm}"]),
    (r"60^\circ", ["60°", r"\frac{\pi}{3}", r"60\text{ degrees}"], [r"60\text{ rad}", r"\frac{\pi}{6}"]),
    (r"\text{Yes}", ["yes", r"\textbf{YES}"], [r"\text{No}", r"\text{sey}"]),
    (
        "7",
        [],
        ["__import__('os').system('exit')", "(lambda: 7)()", "int(7)", r"\variable{v0}", "{" * 900 + "8" + "}" * 900],
    ),
]


@pytest.mark.parametrize(("target", "right", "wrong"), TABLE, ids=[row[0][:24] for row in TABLE])
def test_equal_and_unequal_answers(target, right, wrong):
    assert [answer for answer in right + wrong if grade_math(rf"So $\boxed{{{answer}}}$.", target)] == right


@pytest.mark.parametrize(
    ("reply", "correct"),
    [
        (r"It is either \boxed{3} or \boxed{4}.", False),
        (r"So $\boxed{3}$, or maybe $\boxed{4}$", False),
        (r"The answer is not $\boxed{4}$.", False),
        (r"Not \boxed{3} but \boxed{4}.", True),
        (r"\boxed{4}, in \boxed{} as asked.", True),
        (r"\boxed{\{3 \boxed{4}", True),
        (r"\boxed{4} <think>\boxed{3}</think>", True),
        (r"[THINK]\boxed{4}[/THINK] Unsure.", False),
    ],
)
def test_which_box_counts(reply, correct):
    assert grade_math(reply, "4") is correct
