"""The Chinese for the words by which a tool states its job. It puts a verb before its object, as English does."""

import re

_ENGLISH = {
    "执行|執行|运行|運行": "run",
    "命令|指令": "command",
    "代码|代碼|程式碼": "code",
    "脚本|腳本": "script",
    "查询语句|语句|語句": "statement",
    "只读|唯讀": "read only",
    "读取|讀取": "read",
    "写入|寫入": "write",
    "编辑|編輯": "edit",
    "删除|刪除": "delete",
    "创建|建立": "create",
    "列出": "list",
    "上传|上傳": "upload",
    "发送|發送": "send",
    "发布|發布": "publish",
    "附件": "attachment",
    "导入|匯入": "import",
    "加载|載入": "load",
    "转换|轉換": "convert",
    "提取": "extract",
    "分析": "analyse",
    "文件夹|資料夾|目录|目錄": "folder",
    "文件|檔案": "file",
    "路径|路徑": "path",
    "绝对|絕對": "absolute",
    "图片|圖片|图像|圖像": "image",
    "音频|音訊": "audio",
    "视频|影片": "video",
    "内容|內容": "contents",
    "文本": "text",
    "本地": "local",
    "指定的?": "given",
    "任意": "any",
    "白名单|白名單": "allow list",
    "请求|請求": "request",
    "网页|網頁": "web page",
    "。": ".",
}
_TERM = re.compile("|".join(f"({terms})" for terms in _ENGLISH))
_BY_GROUP = ("", *_ENGLISH.values())
_RUN = re.compile(r"[\u4e00-\u9fff]+")


def in_english(text: str) -> str:
    """What has no entry stays, as a word of its own."""
    if text.isascii():
        return text
    return _RUN.sub(r" \g<0> ", _TERM.sub(lambda term: f" {_BY_GROUP[term.lastindex or 0]} ", text))
