import re
from pathlib import Path

import pytest

from docs import make_settings
from kinrec.data.shop import make_shop

ROOT = Path(__file__).parents[1]


def test_the_settings_page_is_current():
    assert make_settings.PAGE.read_text(encoding="utf-8") == make_settings.page()


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for table, name in zip(make_shop(60), ["orders.csv", "follows.csv", "products.csv"], strict=True):
        table.write_csv(name)
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)), {})
    assert Path("shop.kinrec").exists()
