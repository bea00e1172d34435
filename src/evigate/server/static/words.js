"use strict";
// English text is its own key. Codes from the record are shown as words, and keep their spelling in English.
const CHINESE = {
  Ask: "提问", Runs: "运行记录", Review: "审核", Statistics: "统计", Theme: "明暗", "Sign out": "退出",
  "Ask a question": "请输入问题", "New conversation": "新对话", "See why": "查看原因", "Your reply": "你的回答",
  "Answers come from the configured sources. Where the evidence falls short, you are told what is missing.":
    "回答只来自已配置的资料。证据不足时，会告诉你缺少什么。",
  Reply: "回答", Decline: "不回答", Approve: "批准", Refuse: "拒绝", "Try again": "重试", Close: "关闭",
  "Working…": "处理中…", Token: "令牌", "Sign in": "登录", "This service needs a token.": "此服务需要令牌。",
  Gaps: "缺口", Attempts: "尝试", Evidence: "证据", Claims: "陈述", Decision: "决定", Actions: "操作",
  "What the user saw": "用户看到的内容", "How it was decided": "决定过程", Budget: "预算", Timeline: "时间线",
  Rejected: "被拒绝的内容", Reviews: "审核记录", "What if": "假设回放", Replay: "回放", "as recorded": "按原配置",
  "Also judge evidence that was never judged": "补判未判定的证据", "The rules have changed since this run.": "本次运行之后规则已有变化。", "Nothing differs.": "没有差异。", Recorded: "原记录", Replayed: "回放",
  What: "项目", Why: "原因", When: "时间", Question: "问题", Outcome: "结果", Status: "状态", Since: "起始日期",
  any: "全部", More: "更多", "No run matches.": "没有符合条件的运行。", "Nothing needs a reviewer.": "没有待审核的事项。",
  Reason: "理由", "Your answer": "你的答复", Send: "发送", "It was applied": "已生效", "It failed": "未生效",
  "Clear the flag": "解除标记", Calculations: "计算", Outcomes: "结果", "Why runs fell short": "未能完整回答的原因",
  "Stop reasons": "停止原因", "Rejected evidence": "被拒绝的证据", "Withheld claims": "被扣下的陈述",
  "Latency, ms": "延迟（毫秒）", runs: "次运行", critical: "关键", searches: "搜索", questions: "提问", tokens: "词元",
  seconds: "秒", none: "无", judge: "判定", planner: "规划", decision: "决策", verifier: "核验",
  AUTO: "已回答", ALLOW_DEGRADED: "有限回答", ABSTAIN: "不作答", ESCALATE: "转人工", BLOCK: "已阻止",
  running: "运行中", waiting: "等待中", concluded: "已结束", cancelled: "已取消", failed: "失败", undetermined: "无法确定",
  open: "未解决", resolved: "已解决", unresolved: "未能解决", dismissed: "已排除", admissible: "可采信",
  delivered: "已交付", admitted: "已采信", inadmissible: "不可采信", no_result: "无结果", tool_failure: "查询失败",
  duplicate: "重复", permission_denied: "未获许可", budget_denied: "预算不足", gap_resolved: "已解决",
  budget_exhausted: "预算用完", source_unavailable: "来源不可用", user_fact_unavailable: "用户信息未知",
  permission_boundary: "权限所限", unresolvable: "证据不足", source_status_not_allowed: "状态不允许",
  source_version_not_approved: "版本未批准", not_in_effect: "不在生效期", not_supported: "缺少支持",
  verified_applied: "已生效", partly_applied: "部分生效", pending: "尚未完成", unknown: "结果未知", denied: "已拒绝", awaiting_approval: "等待批准",
  knowledge_missing: "缺少知识", policy_refused: "策略拒绝", infrastructure_failed: "基础设施故障",
  not_confirmed: "已找到但未确认", model_erred: "模型出错", accepted: "已回答", declined: "未回答", escalated: "转人工",
  Answered: "已回答", "Answered, with limits": "已回答，但有局限", "No answer": "未能回答", "Not done": "未执行", "Passed to a person": "已转人工",
  "Not allowed": "不允许", "Waiting for a reply": "等待回答", "Waiting for a reviewer": "等待审核", Interrupted: "已中断",
  Cancelled: "已取消", Finished: "已结束", Conversations: "对话列表", "Show earlier turns": "显示更早的对话",
  "Open the conversation": "打开对话", "Open the original": "打开原文", Back: "返回", "Withdraw the request": "撤回请求",
  "I would rather not say.": "我不想回答。", "Was this right?": "这个结果对吗？", Right: "对", Wrong: "不对",
  "This answers it": "这段回答了我的问题", "Thank you. A reviewer will look at it.": "谢谢，审核人员会查看。",
  "The document has changed since. This is what it said then.": "该文档此后已有改动，以下是当时的内容。",
  "The record of this turn is damaged.": "这一轮的记录已损坏。", "with an unusual stretch": "含异常区间",
  "That was not done:": "未执行：", "left:": "剩余", "Please fill this in.": "请填写此项。", "Please sign in again.": "请重新登录。",
  "You are not allowed to do that.": "你没有权限执行此操作。",
  "There is nothing at this address that you may see.": "此地址下没有你可以查看的内容。",
  "That is no longer possible: something has changed.": "情况已有变化，无法再执行此操作。",
  "That is too long. Please shorten it.": "内容太长，请缩短。",
  "That could not be accepted. It may be empty, too long, or out of date.": "无法接受：内容可能为空、太长或已过时。",
  "The service is busy. Please try again in a moment.": "服务繁忙，请稍后再试。",
  "Something went wrong in the service. Please try again.": "服务出错了，请重试。",
  "The service cannot be reached. Check your connection, and try again.": "无法连接到服务，请检查网络后重试。",
  "This token is not valid, or was revoked. Ask for a new one.": "此令牌无效或已被撤销，请申请新令牌。",
  "That is not a token. A token begins with evg_.": "这不是令牌。令牌以 evg_ 开头。",
  "Asked by": "提问人", Cause: "原因", Subject: "当事人", Record: "记录", Ruling: "判定", Until: "截止日期", Search: "搜索",
  "the command line or a program": "命令行或程序", through: "经由", user: "用户", agent: "智能体", reviewer: "审核人员", admin: "管理员",
  "Earlier in the conversation": "之前的对话", "Can be approved until": "批准截止时间：", "Cancel the run": "取消此运行",
  "You asked for this, so another reviewer must approve it.": "这是你发起的请求，须由另一位审核人员批准。",
  "The user may also approve this themselves.": "用户本人也可以批准。",
  "The time for approving it has run out. Nothing will be written.": "批准期限已过，不会执行任何写入。",
  "The settings have changed since, so this service cannot go on with it:": "配置此后已有改动，本服务无法继续此运行：",
  "Answer with the number or the document of the side that holds.": "请填写应采信一方的编号或文档名。",
  "Also clear the flag, so that the conversation can go on": "同时解除标记，让对话可以继续",
  Marks: "反馈", Confirm: "确认", Dismiss: "忽略", "Export the confirmed cases": "导出已确认的用例",
  "What askers said of their answers. Each mark that you confirm becomes a case for evigate eval and evigate tune.":
    "提问人对回答的反馈。每条经你确认的反馈都会成为 evigate eval 和 evigate tune 的用例。",
  "No mark waits for you.": "没有待确认的反馈。", "No mark is confirmed yet.": "还没有已确认的反馈。",
  "Words that the right answer holds": "正确答案应包含的文字", "The asker says that this answers it": "提问人认为这段回答了问题",
  "This run's record is damaged, so nothing that it says can be trusted.": "此运行的记录已损坏，其内容均不可信。",
  "Damaged, and not counted:": "已损坏，未计入：", "checked for damage just now:": "刚刚核验过：", "Show all runs": "显示全部",
  "It waits for a person": "等待人工处理", "The run has moved on.": "此运行已有新进展。", "Show it as it is now": "查看最新状态",
  "The judge's rulings": "判定记录", "The whole answer": "整个回答", "Guarded replies": "受护栏检查的回复",
  intact: "完好", damaged: "已损坏", erased: "已删除", events: "个事件", needs: "需要", in_flight: "执行中",
  approved: "已批准", refused: "已拒绝", applied: "已生效", clear: "已解除", right: "对", wrong: "不对",
  confirmed: "已确认", unconfirmed: "待确认", marked_right: "反馈为对", marked_wrong: "反馈为不对", marked_none: "已撤回反馈",
  confirmed_right: "已确认为对", confirmed_wrong: "已确认为不对", confirmed_none: "已忽略此反馈",
  supports: "支持", partial: "部分支持", contradicts: "矛盾", irrelevant: "无关", unchecked: "未能判定", not_judged: "未判定",
  rule_fired: "触发规则", unchanged: "未改动", changed: "已改动", would_be_changed: "本应改动", write_would_wait: "本应等待批准",
  write_would_be_denied: "本应被拒绝", caught: "被拦下", repaired: "已改正", paused: "暂停过", question: "提问", policy: "一律需要批准",
  not_asked: "用户未明确要求", no_basis: "参数缺少依据", sent_again: "重复发送", condition: "符合需批准的条件",
  supported: "有依据", unverified: "未经证实", cut: "被删去", cut_with_another: "连带删去", states_nothing: "未作陈述",
  figure_not_in_evidence: "数字没有出处", figure_of_another_object: "数字属于别的对象", id_not_in_evidence: "编号没有出处",
  success_without_receipt: "没有回执却称已完成", receipt_not_applied: "写入并未生效", contradicted: "与证据矛盾", not_checked: "未能核查",
  rule_not_met: "不符合规则", record_not_read: "未读取记录", not_requested: "用户未要求", not_approved: "未获批准",
  "The conversation": "完整对话", "Look-up": "查询", Write: "写入", "approved by": "批准人：", nothing: "（无）", "this turn": "本轮",
  "audit mode": "审计模式", "in audit mode, so nothing was changed": "审计模式，未作任何改动", "This turn was erased.": "这一轮已被删除。",
  "It was denied:": "已被拒绝：", "Blocking would have denied it:": "拦截模式下会被拒绝：", "It was put to a person:": "已交人工确认：",
  "It would have been put to a person:": "拦截模式下会交人工确认：", "A draft, which was sent back": "被退回的草稿",
  "What blocking would have done": "拦截模式下的结果", "What the agent wrote": "智能体写的内容", "Show later turns": "显示之后的对话",
  "Choose a sentence to see its proof.": "点选一句话可查看其依据。", "The objection is right": "拦得对", "The objection is wrong": "拦错了",
  "This should have been stopped": "这本应被拦下", "It is approved, and will be made when the agent goes on.": "已批准，智能体继续运行时将执行。",
  "Guarded turns": "受护栏检查的轮次", "What was objected to": "被拦下的原因", "Denied writes, by rule": "被拒绝的写入（按规则）", Pauses: "暂停",
  "Guarded turns by day, in UTC": "每日情况（UTC）", Day: "日期", "The latest objections": "最近被拦下的句子", "Times counted": "计数",
  "A run can count more than once.": "一次运行可能被计入多次。", "Damaged, and left out:": "已损坏，未导出：", "Show those turns": "显示这些轮次",
  "What reviewers marked in guarded conversations becomes transcripts for evigate audit.": "审核人员在对话中所作的标注会成为 evigate audit 的对话记录。",
  "Download the marked transcripts": "下载已标注的对话", "The service cannot be reached. Trying again…": "无法连接到服务，正在重试…",
};

// How a run stands, for someone who has never read the manual.
const PLAIN = {
  AUTO: "Answered", ALLOW_DEGRADED: "Answered, with limits", ABSTAIN: "No answer", ESCALATE: "Passed to a person",
  BLOCK: "Not allowed", running: "Working…", waiting: "Waiting for a reply", for_reviewer: "Waiting for a reviewer",
  failed: "Interrupted", cancelled: "Cancelled", concluded: "Finished", not_done: "Not done",
};

// A page that is opened as a file may have no storage.
const remembered = (key, value) => {
  try {
    if (value) localStorage.setItem(key, value);
    return localStorage.getItem(key);
  } catch {
    return value;
  }
};

let language = remembered("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");

function t(key) {
  if (language === "zh" && Object.hasOwn(CHINESE, key)) return CHINESE[key];
  if (key?.endsWith("_none")) return key.startsWith("marked") ? "mark withdrawn" : "mark dismissed";
  return /^[a-z_]+$/.test(key) ? key.replaceAll("_", " ") : key;
}
