// Zoom and search for the flame graph. Names are only ever read and written as text.
'use strict';
const COLUMN_PIXELS = 7.3, LABEL_COLUMNS_MIN = 3;
const byId = id => document.getElementById(id);
const graph = byId('frames'), search = byId('search'), details = byId('details');
// In preorder. Starts and ends are sums of periods.
const frames = Array.from(graph.children, node => ({
    node,
    name: node.firstChild.textContent.replace(/ \([^(]*$/, ''),
    depth: Number(node.dataset.depth),
    start: Number(node.dataset.start),
    end: Number(node.dataset.end),
}));
const frameOfNode = new Map(frames.map(frame => [frame.node, frame]));
const frameAt = event => frameOfNode.get(event.target.closest('.frame'));
let focus = frames[0];

// Template arguments give way first, then qualifiers, then the end.
function shorten(name, columns) {
    name = name.replace(/(_\[[ik]\])+$/, '');
    for (let before; name.length > columns && name !== before;) {
        before = name;
        name = name.replace(/(?<=\w)(?<!operator)<[^<>]*>/g, '‹…›');
    }
    while (name.length > columns && /^[^< ]*?::./.test(name))
        name = name.slice(name.indexOf('::') + 2);
    return name.length > columns ? name.slice(0, columns - 1) + '…' : name;
}

function zoom(target) {
    focus = target;
    const span = focus.end - focus.start || 1, pixels = graph.width.baseVal.value;
    for (const {node, name, depth, start, end} of frames) {
        const left = Math.max(start, focus.start), width = Math.min(end, focus.end) - left;
        node.classList.toggle('hidden', width <= 0 && depth > 0);
        if (width <= 0)
            continue;
        node.setAttribute('x', 100 * (left - focus.start) / span + '%');
        node.setAttribute('width', 100 * width / span + '%');
        node.classList.toggle('ancestor', depth < focus.depth);
        const columns = Math.floor((pixels * width / span - 4) / COLUMN_PIXELS);
        node.classList.toggle('narrow', columns < LABEL_COLUMNS_MIN);
        node.lastChild.textContent = columns < LABEL_COLUMNS_MIN ? '' : shorten(name, columns);
    }
    byId('reset').classList.toggle('hidden', focus === frames[0]);
}

// Text that is no regular expression, such as 'operator(', is still found as it is.
// After a '!' comes what to leave out.
function matcher(text) {
    const [, wanted, unwanted] = text.match(/^(?:(.*?)[| ])??!([^= ].*)$/) ?? [];
    if (unwanted) {
        const isWanted = matcher(wanted ?? ''), isUnwanted = matcher(unwanted.replace(/[| ]!/g, '|'));
        return name => isWanted(name) && !isUnwanted(name);
    }
    let pattern = null;
    try {
        pattern = new RegExp(text, 'i');
    } catch (notAPattern) {}
    return name => name.toLowerCase().includes(text.toLowerCase()) || !!pattern?.test(name);
}

function highlight() {
    const matches = matcher(search.value);
    let matched = 0, countedUntil = 0;
    for (const {node, name, depth, start, end} of frames) {
        const isMatch = search.value !== '' && depth > 0 && matches(name);
        node.classList.toggle('match', isMatch);
        if (isMatch && end > countedUntil) {
            matched += end - start;
            countedUntil = end;
        }
    }
    const share = (100 * matched / (frames[0].end || 1)).toFixed(2);
    const bound = Number(graph.dataset.omitted) ? 'at least ' : '';
    byId('matched').textContent = search.value ? `matched ${bound}${share}%` : '';
}

graph.addEventListener('click', event => zoom(frameAt(event) ?? focus));
graph.addEventListener('mouseover', event => {
    const frame = frameAt(event);
    if (frame) {
        const figures = frame.node.firstChild.textContent.slice(frame.name.length);
        const columns = graph.width.baseVal.value / COLUMN_PIXELS - figures.length;
        details.textContent = shorten(frame.name, columns) + figures;
    }
});
graph.addEventListener('mouseleave', () => details.textContent = '');
byId('reset').addEventListener('click', () => zoom(frames[0]));
search.addEventListener('input', highlight);
window.addEventListener('resize', () => zoom(focus));
window.addEventListener('keydown', event => {
    if (event.key === 'Escape' && search.value) {
        search.value = '';
        highlight();
    } else if (event.key === 'Escape') {
        zoom(frames[0]);
    } else if (event.key === '/' && event.target !== search) {
        event.preventDefault();
        search.focus();
    }
});
zoom(focus);
