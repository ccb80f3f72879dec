import pytest
from support.tool_lists import profiles, tool


def marked(*lines, **keywords):
    capability = profiles(*lines, **keywords)[0].capability
    return capability.effect + "!" * capability.irreversible


def with_choices(line, name, *choices):
    described = tool(line)
    described["inputSchema"]["properties"][name] = {"enum": list(choices)}
    return described


@pytest.mark.parametrize(
    ("effect", "line"),
    [
        ("write!", "vendor_api(method, path, body): Gives access to the vendor's REST API"),
        ("write!", with_choices("fetch_resource(route): Fetches a resource", "httpVerb", "get", "patch")),
        ("write!", "item_by_id(id, fields): One item. PATCH /v1/items/{id}"),
        ("read", "estimate_route(method, path): Estimates a route"),
        ("execute!", "query(sql): Query the database"),
        ("execute!", "graph_query(query): Query the graph with Cypher"),
        ("execute!", "execute_sql(query): Executes SQL on the server. For example, SELECT * FROM t"),
        ("execute!", "query(sql, read_only): Runs a read-only SQL query"),
        ("execute!", "shop_query(query): Query the shop with GraphQL"),
        ("read", "query(sql): Runs a read-only SQL query"),
        ("read", "explain_query(sql): Shows the plan of a SQL query"),
        ("read", "search_issues(query): Searches the issues"),
        ("execute!", "append_cell(source): Appends a cell to the notebook and runs it"),
        ("execute!", "notebook_restart_and_run_all: Restarts the kernel, then executes every cell"),
        ("execute!", "run_solver_script(source): Solves a problem that is written in Python"),
        ("write", "append_cell(source): Appends a cell to the notebook without running it"),
        ("write!", "browser_check(element): Check a checkbox or radio button"),
        ("write!", "browser_uncheck(element): Uncheck a checkbox or radio button"),
        ("write", "feed_fetch(id): [Feeds] Fetches a feed and stores the entries"),
        ("write", "kernel_interrupt: Interrupts the kernel"),
        ("write", "release_project(version, dry_run): Validates and tags a version"),
        ("write", "load_triples(name): Loads a file into the graph"),
        ("write", "resolve_thread(id): Resolves a review thread"),
        ("write", "fetch_feed(id): Fetches a feed and stores the entries"),
        ("write", "turn_off(device): Turn off a device or put it to sleep"),
        ("write", "navigate(direction): Navigate the television's menu"),
        ("write", "generate_diagnosis(id): Run the pipeline, persist, and return it"),
        ("execute!", "explain(sql): Explain a statement's plan by running it"),
        ("read", "navigate(url): Navigate the browser to a page"),
        ("write", "log_workout(minutes): Log a workout"),
        ("write", "test_webhook(id): Test a webhook"),
        ("read", "build_log(id): Get the log of a build"),
        ("write", "convert_to_curves(shape_id): Converts the specified shape to curves"),
        ("write", "resolve_conversation(id): Resolve a review conversation"),
        ("read", "convert_units(amount, unit): Converts an amount to the specified unit"),
        ("write", "repo_settings(name, value): Read or change the settings"),
        ("execute!", "evaluate(expression): Evaluate an expression in the current frame"),
        ("read", "resolve_name(name): Resolves a name to an address"),
        ("read", "bidder_statistics(region): The top companies by number of contracts"),
    ],
    ids=str,
)
def test_a_tool_is_read_only_where_nothing_speaks_against_it(effect, line):
    assert marked(line) == effect


def test_a_hint_counts_against_its_tool_unless_it_is_the_sdk_s_default():
    hinted = tool("get_token: Gets a token", annotations={"readOnlyHint": False})
    assert marked(hinted, tool("get_user", annotations={"readOnlyHint": True})) == "write"
    assert marked(hinted, tool("get_user", annotations={"readOnlyHint": False})) == "read"


def test_among_tools_that_mostly_change_things_a_conversion_is_one_more():
    line, editors = "flatten(layer): Converts a layer to pixels", [f"add_shape_{n}" for n in range(9)]
    assert (marked(line), marked(line, *editors)) == ("read", "write")


def test_a_guess_makes_no_finding_so_a_lock_still_holds():
    lines = ("query(sql): Query the database", "fetch_api(method, url)", "frob(dry_run)", "get_item")
    for each in profiles(*lines, sinks={"get_item": {"http-delete"}}):
        assert each.capability.effect != "read"
    for each in profiles(lines[0], *lines[2:], sinks={"get_item": {"http-delete"}}):
        assert (each.stated_operation, each.traced_operation) == (None, None)


@pytest.mark.parametrize(
    ("line", "sink"),
    [
        ("fetch_photo(id): Writes the photo to a new file", "file-change"),
        ("get_bills: Fetch, decrypt and archive the new bills", "file-change"),
        ("analyze_site(id): Trigger a fresh analysis", "http-post"),
    ],
)
def test_source_decides_where_a_tool_speaks_both_of_looking_and_of_a_change(line, sink):
    name = tool(line)["name"]
    assert marked(line, sinks={name: {sink}}) == "write"
    assert marked(f"{name}: Gets it", sinks={name: {sink}}) == "read"


@pytest.mark.parametrize(
    ("effect", "line"),
    [
        ("write", "reschedule_check(id): Reschedule a check"),
        ("write", "frobnicate_check(id): Frobnicate a check"),
        ("write", "sql_execute_routine(name): Execute a routine with optional parameters"),
        ("write", "notes_store(text): Into memory it goes, for later search"),
        ("write", "rsvp_to_show(id): RSVP for a concert"),
        ("read", "run_report(id): Run a report"),
    ],
)
def test_a_word_of_looking_that_is_not_the_verb_makes_no_tool_read(effect, line):
    assert marked(line) == effect
