// For each element that shows text: its classes, its text, and its contrast ratio as WCAG 2 defines it.
() => {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  // Painting the colours over each other mixes those that are translucent, as the page does.
  const luminanceOf = (colours) => {
    for (const colour of ['white', ...colours]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const linear = (share) => (share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => linear(byte / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const backgrounds = (one) => (one ? [...backgrounds(one.parentElement), getComputedStyle(one).backgroundColor] : []);
  const hasText = (one) => [...one.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
  const shown = [...document.body.querySelectorAll(':not(:disabled)')].filter((one) => hasText(one) && one.checkVisibility());
  return shown.map((one) => {
    const behind = luminanceOf(backgrounds(one)) + 0.05;
    const ink = luminanceOf([...backgrounds(one), getComputedStyle(one).color]) + 0.05;
    return [one.className, one.textContent, Math.max(ink / behind, behind / ink)];
  });
}
