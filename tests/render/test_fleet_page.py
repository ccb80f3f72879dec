from support.fleet import FLAWED, config, folder, npx, run, scan, source, write

HOSTILE = "<img src=x onerror=alert(1)>\u202e"


def test_the_page_shows_a_servers_text_as_text_and_filters_its_servers(tmp_path, monkeypatch, open_page):
    monkeypatch.chdir(tmp_path)
    targets = [folder(tmp_path / "honest", source()), folder(tmp_path / "flawed", source(FLAWED, HOSTILE)), HOSTILE]
    config(tmp_path / "machines" / HOSTILE / "mcp.json", **{HOSTILE: npx("never-fetched-mcp", HOSTILE)})
    run("pin", targets[0])
    scan(write(tmp_path / "list.txt", targets), tmp_path / "out", "machines", "--offline")
    run("fleet", "report", "out", "--since", "out", code=1)
    page = open_page((tmp_path / "out/fleet.html").read_text("utf-8"))

    servers = page.locator("#servers details.row")
    assert servers.count() == 4 and page.locator("img").count() == 0
    assert "flawed" in servers.first.inner_text() and "honest" in servers.last.inner_text()
    assert "<img src=x" in page.inner_text("#unseen") and "\u202e" not in page.content()
    assert page.locator("#unapproved tbody tr").count() == 4
    assert "flawed" in page.locator("#owasp tr", has_text="MCP05").inner_text()

    page.locator("#owasp tr", has_text="MCP05").get_by_role("link").click()
    servers.first.locator(".statement summary").first.click()
    assert "execSync(`touch ${title}`)" in servers.first.inner_text()

    page.select_option("[data-key=approval]", "pinned")
    assert [each.is_visible() for each in servers.all()] == [False, False, False, True]
    page.select_option("[data-key=approval]", "")
    page.select_option("[data-key=worst]", "high")
    servers.first.locator(".statement").first.wait_for(state="visible", timeout=2000)
    assert page.inner_text("#servers output") == "1 of 4 shown"
