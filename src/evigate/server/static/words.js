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
  "Judge what never was": "补判未判定的证据", "The rules have changed since this run.": "本次运行之后规则已有变化。", "Nothing differs.": "没有差异。", Recorded: "原记录", Replayed: "回放",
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
  verified_applied: "已生效", unknown: "结果未知", denied: "已拒绝", awaiting_approval: "等待批准",
  knowledge_missing: "缺少知识", policy_refused: "策略拒绝", infrastructure_failed: "基础设施故障",
  not_confirmed: "已找到但未确认", model_erred: "模型出错", accepted: "已回答", declined: "未回答", escalated: "转人工",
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
  return /^[a-z_]+$/.test(key) ? key.replaceAll("_", " ") : key;
}
