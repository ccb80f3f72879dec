"""Well-known servers, launchers and SDKs. A name here is worth imitating; it is not thereby safe."""

_REFERENCE_SERVERS = """
    aws-kb-retrieval brave-search everart everything filesystem gdrive github gitlab google-maps memory postgres
    puppeteer redis sequential-thinking slack
"""
_NPM = """
    @modelcontextprotocol/sdk @modelcontextprotocol/server @modelcontextprotocol/client @modelcontextprotocol/inspector
    @21st-dev/magic @agentdeskai/browser-tools-mcp @apify/actors-mcp-server @azure/mcp @azure-devops/mcp
    @brave/brave-search-mcp-server @browserbasehq/mcp-server-browserbase @browsermcp/mcp
    @cloudflare/mcp-server-cloudflare @elastic/mcp-server-elasticsearch @executeautomation/playwright-mcp-server
    @heroku/mcp-server @hubspot/mcp-server @mobilenext/mobile-mcp @neondatabase/mcp-server-neon @netlify/mcp
    @notionhq/notion-mcp-server @paypal/mcp @playwright/mcp @salesforce/mcp @sentry/mcp-server @shopify/dev-mcp
    @smithery/cli @stripe/mcp @supabase/mcp-server-supabase @upstash/context7-mcp @wonderwhy-er/desktop-commander
    airtable-mcp-server chrome-devtools-mcp exa-mcp-server fastmcp figma-developer-mcp firecrawl-mcp
    kubernetes-mcp-server mcp-remote mcp-server-kubernetes mongodb-mcp-server n8n-mcp slack-mcp-server supergateway
    task-master-ai tavily-mcp
"""
_PYPI = """
    mcp fastmcp mcp-proxy mcp-server-fetch mcp-server-git mcp-server-sentry mcp-server-sqlite mcp-server-time
    arxiv-mcp-server awslabs-aws-api-mcp-server awslabs-aws-documentation-mcp-server awslabs-core-mcp-server
    basic-memory blender-mcp chroma-mcp dbt-mcp duckduckgo-mcp-server elevenlabs-mcp excel-mcp-server markitdown-mcp
    mcp-atlassian mcp-clickhouse mcp-neo4j-cypher mcp-obsidian mcp-server-motherduck mcp-server-qdrant
    mssql-mcp-server mysql-mcp-server postgres-mcp redis-mcp-server semgrep-mcp workspace-mcp
"""

POPULAR = {
    "npm": (*(f"@modelcontextprotocol/server-{name}" for name in _REFERENCE_SERVERS.split()), *_NPM.split()),
    "pypi": tuple(_PYPI.split()),
}
