// Runs in a world of its own, where a page can neither see nor replace it.
globalThis.blitz ??= (() => {
  const maxText = 2 << 20;
  const numbers = new WeakMap();
  const numbered = [];
  const controls = "a[href],button,input,select,textarea,summary,[onclick],[contenteditable=''],[contenteditable=true]," +
    "[role=button],[role=link],[role=tab],[role=menuitem],[role=option],[role=checkbox],[role=radio],[role=switch]";
  const squeeze = (text) => (text ?? "").replace(/\s+/g, " ").trim();

  function describe(element) {
    if (!numbers.has(element)) numbers.set(element, numbered.push(new WeakRef(element)));
    const tag = element.localName, toggles = ["checkbox", "radio"].includes(element.type);
    const parts = [numbers.get(element), element.getAttribute("role") ?? (tag == "a" ? "link" : tag == "input" ? element.type : tag)];
    const label = element.getAttribute("aria-label") || element.labels?.[0]?.innerText || element.placeholder || element.title || element.name;
    if (typeof label == "string" && label) parts.push(JSON.stringify(squeeze(label)));
    if (tag == "a") parts.push(element.getAttribute("href"));
    if (tag == "select") parts.push([...element.options].slice(0, 50).map((o) => (o.selected ? "*" : "") + squeeze(o.text)).join(" | "));
    if ((tag == "input" || tag == "textarea") && !toggles && element.value) parts.push("= " + JSON.stringify(element.type == "password" ? "•••" : element.value));
    if (toggles && element.checked || element.ariaChecked == "true") parts.push("checked");
    if (element.disabled) parts.push("disabled");
    return `[${parts.join(" ")}]`;
  }

  function childrenOf(element) {
    if (element.localName == "details" && !element.open) return element.querySelectorAll(":scope > summary");
    if (["select", "textarea"].includes(element.localName)) return [];
    if (element.localName == "iframe") return element.contentDocument?.childNodes ?? [];
    const slotted = element.assignedNodes?.() ?? [];
    return slotted.length ? slotted : (element.shadowRoot ?? element).childNodes;
  }

  function read() {
    const out = [];
    let size = 0, last = "\n";
    const put = (text) => {
      if (text && !(text == "\n" && last == "\n")) size += text.length, last = text.at(-1), out.push(text);
    };
    const walk = (node, outer) => {
      if (size > maxText) return;
      if (node.nodeType == Node.TEXT_NODE && outer.visibility == "visible") {
        const text = node.data.replace(/\s+/g, " ");
        put(outer.whiteSpace.startsWith("pre") ? node.data : /\s/.test(last) ? text.trimStart() : text);
      }
      if (node.nodeType != Node.ELEMENT_NODE || node.localName == "noscript") return;
      const style = getComputedStyle(node), tag = node.localName;
      if (style.display == "none") return;
      const cell = style.display == "table-cell", block = !cell && !/^(inline|contents)/.test(style.display) || tag == "br";
      if (block) put("\n");
      if (/^h[1-6]$/.test(tag)) put("#".repeat(tag[1]) + " ");
      if (style.visibility == "visible") {
        if (node.matches(controls) || style.cursor == "pointer" && outer.cursor != "pointer") put((/\s/.test(last) ? "" : " ") + describe(node) + " ");
        if (tag == "img" && node.alt) put(`(image: ${squeeze(node.alt)})`);
        if (tag == "iframe" && !node.contentDocument) put(`(frame of another site: ${node.src})`);
      }
      for (const child of childrenOf(node)) walk(child, style);
      put(block ? "\n" : cell ? " | " : "");
    };
    if (document.documentElement) walk(document.documentElement, {});
    const text = out.join("").replace(/ +$/gm, "").trim();
    return `${squeeze(document.title)} (${location.href})\n\n${text.slice(0, maxText)}${size > maxText ? "\n[The rest is too long to read.]" : ""}`.trim();
  }

  function find(target) {
    const number = /^\[?(\d+)\]?$/.exec(target);
    const element = number ? numbered[Number(number[1]) - 1]?.deref() : document.querySelector(target);
    if (!element?.isConnected) throw `the page has no element ${target}; read it again for the present numbers`;
    if (element.disabled) throw `${target} is disabled`;
    if (!element.checkVisibility({ visibilityProperty: true })) throw `${target} is not visible`;
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    return element;
  }

  // aim returns where the mouse must go.
  function aim(target) {
    const element = find(target);
    const box = element.getClientRects()[0];
    let x = box.left + box.width / 2, y = box.top + box.height / 2;
    const hit = element.getRootNode().elementFromPoint(x, y);
    if (hit && !element.contains(hit) && !hit.contains(element) && hit.closest("label")?.control != element) throw `${target} is covered by ${describe(hit)}`;
    // There is only the one tab.
    for (const opener of [element.closest("a"), element.form]) if (opener?.target == "_blank") opener.target = "_top";
    for (let frame = element.ownerDocument.defaultView.frameElement; frame; frame = frame.ownerDocument.defaultView.frameElement) {
      const outer = frame.getBoundingClientRect();
      x += outer.left + frame.clientLeft, y += outer.top + frame.clientTop;
    }
    return [x, y];
  }

  function set(element, value) {
    element.value = value;
    for (const kind of ["input", "change"]) element.dispatchEvent(new Event(kind, { bubbles: true }));
  }

  // focus selects all that a field holds, and says whether the text is yet to be typed.
  function focus(target, text) {
    const element = find(target);
    const typed = element.matches("textarea,input:not([type=file],[type=checkbox],[type=radio],[type=submit],[type=button],[type=reset],[type=image])");
    if (!typed && !element.isContentEditable || element.readOnly) throw `${target} takes no text`;
    element.focus();
    if (["date", "time", "datetime-local", "month", "week", "range", "color"].includes(element.type)) {
      set(element, text);
      if (element.value != text) throw `${target} is a ${element.type} field, and now holds "${element.value}"`;
      return false;
    }
    if (typed) element.select();
    else element.ownerDocument.getSelection().selectAllChildren(element);
    return true;
  }

  function choose(target, text) {
    const element = find(target);
    if (element.localName != "select") throw `${target} is not a select element; click it, and then its option`;
    const options = [...element.options].filter((o) => !o.disabled);
    const option = options.find((o) => squeeze(o.text) == text) ?? options.find((o) => o.value == text);
    if (!option) throw `${target} has no such option; it has ${options.slice(0, 100).map((o) => squeeze(o.text)).join(" | ")}`;
    set(element, option.value);
    return true;
  }

  return { read, find: (target) => !!find(target), aim, focus, choose };
})();
