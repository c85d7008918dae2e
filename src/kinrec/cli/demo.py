"""The command that shows kinrec at work on a made-up shop."""

from pathlib import Path
from typing import Annotated

from typer import Option

import kinrec
from kinrec.cli.command import say
from kinrec.cli.comparing import show_standings
from kinrec.files import make_folder
from kinrec.models.registry import DEFAULT_MODEL

_SHOPPERS = 500


def demo(
    output: Annotated[Path, Option("-o", "--output", help="The folder for the demo's files.")] = Path(
        "kinrec-demo"
    ),
) -> None:
    """Make up a shop, compare models on it, and recommend."""
    from kinrec.data.output import write
    from kinrec.data.shop import make_shop
    from kinrec.data.summary import describe

    make_folder(output)
    shop = make_shop(_SHOPPERS)
    say("This shop is made up: its shoppers, friends and visits are generated.")
    data = kinrec.read(shop.events, friends=shop.friends, catalog=shop.catalog)
    for line in describe(data):
        say(line)

    report = kinrec.evaluate(data, [DEFAULT_MODEL, "sgcf", "bpr"])
    _heading(f"Models compared on {report.protocol['held_out']}:")
    show_standings(report)

    model = kinrec.fit(data)
    shopper = shop.events["user"][-1]
    history = shop.events.filter(user=shopper).join(shop.catalog, on="item", maintain_order="left")
    _heading(f"{shopper} last bought: {', '.join(history['title'].tail(6))}. Next:")
    write([model.recommend(shopper, k=5).select("rank", "title", "domain", "score")], None)
    _heading("Like the Travel Tent:")
    write([model.similar("travel-tent", k=5).select("rank", "title", "domain", "score")], None)

    for name, frame in (shop._asdict() | {"report": report.table}).items():
        write([frame], output / f"shop-{name}.csv")
    model.save(output / "shop.kinrec")
    report.save_html(output / "shop-report.html")
    _heading(f"Open {output / 'shop-report.html'} in a browser for the comparison, with charts.")
    say(f"The shop's tables and the model are in {output} too. Try:")
    say(f"  kinrec recommend {output / 'shop.kinrec'} --recent pro-grinder --recent pro-dripper")


def _heading(text: str) -> None:
    say("")
    say(text)
